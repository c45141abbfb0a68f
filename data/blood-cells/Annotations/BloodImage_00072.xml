<annotation>
<filename>BloodImage_00072.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>RBC</name><bndbox><xmin>103</xmin><ymin>29</ymin><xmax>177</xmax><ymax>78</ymax></bndbox></object>
<object><name>RBC</name><bndbox><xmin>59</xmin><ymin>112</ymin><xmax>107</xmax><ymax>158</ymax></bndbox></object>
<object><name>RBC</name><bndbox><xmin>259</xmin><ymin>120</ymin><xmax>305</xmax><ymax>182</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>95</xmin><ymin>145</ymin><xmax>157</xmax><ymax>204</ymax></bndbox></object>
</annotation>
