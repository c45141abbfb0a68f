<annotation>
<filename>BloodImage_00303.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>WBC</name><bndbox><xmin>23</xmin><ymin>29</ymin><xmax>140</xmax><ymax>132</ymax></bndbox></object>
</annotation>
