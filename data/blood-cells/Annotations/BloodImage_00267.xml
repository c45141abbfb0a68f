<annotation>
<filename>BloodImage_00267.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>44</xmin><ymin>57</ymin><xmax>149</xmax><ymax>149</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>31</xmin><ymin>13</ymin><xmax>50</xmax><ymax>36</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>8</xmin><ymin>155</ymin><xmax>26</xmax><ymax>175</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>1</xmin><ymin>175</ymin><xmax>19</xmax><ymax>190</ymax></bndbox></object>
</annotation>
