<annotation>
<filename>BloodImage_00249.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>35</xmin><ymin>165</ymin><xmax>138</xmax><ymax>240</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>83</xmin><ymin>11</ymin><xmax>181</xmax><ymax>102</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>139</xmin><ymin>135</ymin><xmax>156</xmax><ymax>149</ymax></bndbox></object>
</annotation>
